#include "server/cluster/election.h"

enum {
    SURVEY_MS = 50,
    SURVEY_WHILE_FOLLOWING_MS = 100,
    RETRY_MS = 200,
    RETRY_AT_START_MS = 25,
    BEATS_PER_LEASE = 4,
    HAND_BACK_MS_MAX = 5000,
};

static const char lost_commits[] = "PostgreSQL has lost commits, as after a restore or a failover "
                                   "to a lagging standby: run `pgkeeper restored`";
static const char other_tree[] =
    "the schema now holds another tree: restart this gateway, or run `pgkeeper restored`";

struct step {
    struct election *e;
    int64_t now_ms;
    struct election_actions actions;
};

static void emit(struct step *step, struct election_action action)
{
    g_assert(step->actions.count < ELECTION_ACTIONS_MAX);
    step->actions.items[step->actions.count++] = action;
}

static void act(struct step *step, enum election_action_type type)
{
    emit(step, (struct election_action){.type = type});
}

static void ask(struct step *step, enum query_kind kind)
{
    step->e->query = kind;
    step->e->asked_ms = step->now_ms;
    step->e->asked_of_old_tree = false;
    act(step, ACTION_QUERY);
}

static bool is_linked(const struct election *e)
{
    return e->state == STATE_LINKING || e->state == STATE_FOLLOWING;
}

static bool holds_lease(const struct election *e)
{
    return e->state == STATE_SUCCEEDING || e->state == STATE_LEADING;
}

/* Any state -> SEEKING. */

static void stand_down(struct step *step, GLogLevelFlags level, const char *reason,
                       const char *detail)
{
    struct election *e = step->e;
    if (holds_lease(e) || e->state == STATE_FOLLOWING)
        e->query_due_ms = 0;
    e->state = STATE_SEEKING;
    emit(step, (struct election_action){ACTION_STAND_DOWN, 0, reason, detail, level});
}

static void on_trouble(struct step *step, const struct election_event *event, bool fatal)
{
    struct election *e = step->e;
    bool starting = e->options.owns_database && e->tree == TREE_ABSENT;
    if (fatal)
        emit(step, (struct election_action){.type = ACTION_EXIT, .detail = event->detail});
    stand_down(step, fatal ? 0 : G_LOG_LEVEL_WARNING, "PostgreSQL", event->detail);
    if (e->tree == TREE_CONTINUED)
        e->tree = TREE_UNCHECKED;
    e->query_due_ms = step->now_ms + (starting ? RETRY_AT_START_MS : RETRY_MS);
}

/* The tree. */

static void learn(struct election *e, struct log_position committed)
{
    if (committed.zxid > e->known.zxid || e->known.zxid == 0)
        e->known = committed;
}

static void move_to(struct election *e, struct log_position applied)
{
    e->applied = applied;
    learn(e, applied);
}

static void load(struct step *step)
{
    struct election *e = step->e;
    if (e->tree != TREE_ABSENT)
        stand_down(step, G_LOG_LEVEL_MESSAGE, "the log has moved on, so the tree is reloading",
                   NULL);
    if (e->replica == REPLICA_IDLE) {
        e->replica = REPLICA_LOADING;
        act(step, ACTION_LOAD);
    }
}

/* Whether the log can be read on from the tree. If not, it starts what may mend that. */
static bool check_log(struct step *step, const struct survey *survey)
{
    struct election *e = step->e;
    bool must_load = e->tree == TREE_ABSENT || survey->restored_zxid > e->known.zxid;
    if (e->tree == TREE_CONTINUED)
        e->tree = TREE_UNCHECKED;
    if (!must_load && survey->tree_id != e->tree_id) {
        stand_down(step, G_LOG_LEVEL_CRITICAL, other_tree, NULL);
    } else if (!must_load && (survey->halted || !survey->continues)) {
        stand_down(step, G_LOG_LEVEL_CRITICAL, lost_commits, NULL);
        if (!survey->halted)
            ask(step, QUERY_HALT);
    } else if (must_load || e->tree == TREE_OVERTAKEN) {
        load(step);
    } else {
        e->tree = TREE_CONTINUED;
    }
    return e->tree == TREE_CONTINUED;
}

static void on_replica(struct step *step, const struct election_event *event)
{
    struct election *e = step->e;
    e->replica = REPLICA_IDLE;
    if (event->type == EVENT_REPLICA_FAILED) {
        /* A log that was replaced looks damaged too, until the next survey tells which it is. */
        bool damaged = event->fault == FAULT_DAMAGED;
        on_trouble(step, event,
                   e->tree == TREE_ABSENT ? event->fault != FAULT_PASSING
                                          : damaged && e->damage_seen);
        e->damage_seen = damaged;
    } else if (event->type == EVENT_OVERTAKEN) {
        e->tree = TREE_OVERTAKEN;
        if (holds_lease(e))
            load(step);
    } else {
        move_to(e, event->position);
    }
    if (event->type == EVENT_LOADED) {
        e->tree = TREE_UNCHECKED;
        e->tree_id = event->tree_id;
        e->asked_of_old_tree = true;
        e->query_due_ms = 0;
    }
}

/* SEEKING -> LINKING or TAKING. */

/* Holding the data folder's lock proves that the gateway which had it before is dead. */
static int64_t lease_free_ms(const struct election *e)
{
    bool vacant =
        e->seen.holder == e->options.self || (e->seen.owns_database && e->options.owns_database);
    return vacant ? 0 : e->seen_ms + e->seen.length_ms;
}

static void choose_role(struct step *step)
{
    struct election *e = step->e;
    int64_t free_ms = lease_free_ms(e);
    if (step->now_ms >= free_ms) {
        stand_down(step, 0, NULL, NULL);
        e->state = STATE_TAKING;
        e->may_hold = true;
        ask(step, QUERY_TAKE);
        return;
    }
    e->query_due_ms = MIN(e->query_due_ms, free_ms);
    if (!e->seen.holder) {
        stand_down(step, G_LOG_LEVEL_MESSAGE, "the last leader's lease is running out", NULL);
    } else if (e->state == STATE_SEEKING) {
        e->state = STATE_LINKING;
        e->first_announced = e->last_announced = -1;
        act(step, ACTION_DIAL);
    }
}

static void see(struct step *step, const struct lease *lease)
{
    struct election *e = step->e;
    if (is_linked(e) && lease->epoch != e->seen.epoch)
        stand_down(step, G_LOG_LEVEL_MESSAGE, "the lease has changed hands", NULL);
    if (!e->seen_ms || lease->epoch != e->seen.epoch || lease->beat != e->seen.beat)
        e->seen_ms = step->now_ms;
    e->seen = *lease;
    e->may_hold = lease->holder == e->options.self;
}

static void on_surveyed(struct step *step, const struct survey *survey)
{
    struct election *e = step->e;
    see(step, &survey->lease);
    if (e->asked_of_old_tree)
        return;
    e->query_due_ms =
        step->now_ms + (e->state == STATE_FOLLOWING ? SURVEY_WHILE_FOLLOWING_MS : SURVEY_MS);
    if (e->replica != REPLICA_LOADING && check_log(step, survey) && !e->leaving)
        choose_role(step);
}

/* LINKING -> FOLLOWING. */

static void on_announced(struct step *step, struct log_position committed)
{
    struct election *e = step->e;
    if (committed.zxid == e->known.zxid && committed.checksum != e->known.checksum) {
        stand_down(step, G_LOG_LEVEL_WARNING, "the leader has another history", NULL);
        return;
    }
    learn(e, committed);
    e->last_announced = committed.zxid;
    if (e->first_announced < 0)
        e->first_announced = committed.zxid;
}

static void follow_once_caught_up(struct step *step)
{
    struct election *e = step->e;
    if (e->applied.zxid >= e->first_announced && e->applied.zxid <= e->last_announced) {
        e->state = STATE_FOLLOWING;
        act(step, ACTION_FOLLOW);
    }
}

/* TAKING -> SUCCEEDING -> LEADING. */

/* The lease counts from before the question, so it ends before a successor has waited it out. */
static void cover(struct step *step)
{
    emit(step, (struct election_action){.type = ACTION_COVER,
                                        .ms = step->e->beat_ms + step->e->options.lease_ms});
}

static void note_beat(struct election *e)
{
    e->beat_ms = e->asked_ms;
    e->query_due_ms = e->beat_ms + e->options.lease_ms / BEATS_PER_LEASE;
}

/* A survey that shows our own epoch shows no commit of a successor, and all of any predecessor. */
static void on_taken(struct step *step, const struct election_event *event)
{
    struct election *e = step->e;
    e->state = STATE_SEEKING;
    if (!event->granted)
        return;
    see(step, &event->survey->lease);
    if (!e->may_hold) {
        stand_down(step, G_LOG_LEVEL_WARNING, "this gateway has lost the lease", NULL);
    } else if (check_log(step, event->survey)) {
        e->state = STATE_SUCCEEDING;
        learn(e, event->survey->end);
        note_beat(e);
    }
}

static void lead_once_caught_up(struct step *step)
{
    struct election *e = step->e;
    if (e->replica == REPLICA_IDLE && e->applied.zxid == e->known.zxid) {
        e->state = STATE_LEADING;
        act(step, ACTION_LEAD);
        cover(step);
    }
}

static void on_beat(struct step *step, bool granted)
{
    if (!granted) {
        stand_down(step, G_LOG_LEVEL_WARNING, "this gateway has lost the lease", NULL);
        return;
    }
    note_beat(step->e);
    if (step->e->state == STATE_LEADING)
        cover(step);
}

static void on_query_ended(struct step *step, const struct election_event *event)
{
    struct election *e = step->e;
    enum query_kind query = e->query;
    e->query = QUERY_NONE;
    if (event->type == EVENT_QUERY_FAILED) {
        /* After an outage the holder gets a whole lease in which to come back. */
        if (query == QUERY_SURVEY)
            e->seen_ms = 0;
        on_trouble(step, event,
                   event->fault == FAULT_UNFIT ||
                       (event->fault == FAULT_DENIED && e->tree == TREE_ABSENT));
    } else if (query == QUERY_SURVEY) {
        on_surveyed(step, event->survey);
    } else if (query == QUERY_TAKE && e->state == STATE_TAKING) {
        on_taken(step, event);
    } else if (query == QUERY_TAKE) {
        stand_down(step, 0, NULL, NULL);
    } else if (query == QUERY_BEAT && holds_lease(e)) {
        on_beat(step, event->granted);
    }
}

/* Any state -> RESIGNING -> GONE. */

static void resign(struct step *step)
{
    struct election *e = step->e;
    if (e->state == STATE_LEADING)
        act(step, ACTION_SNAPSHOT);
    stand_down(step, 0, "the gateway is shutting down", NULL);
    e->state = STATE_RESIGNING;
    e->resigned_ms = step->now_ms;
}

static void hand_back(struct step *step, const struct election_event *event)
{
    struct election *e = step->e;
    bool failed = step->now_ms >= e->resigned_ms + HAND_BACK_MS_MAX;
    if (event->type == EVENT_ANSWERED || event->type == EVENT_QUERY_FAILED) {
        e->may_hold &= e->query != QUERY_HAND_BACK;
        failed |= e->query == QUERY_HAND_BACK && event->type == EVENT_QUERY_FAILED;
        e->query = QUERY_NONE;
    }
    if (failed)
        act(step, ACTION_ABANDON);
    if (failed || !e->may_hold)
        e->state = STATE_GONE;
    else if (e->query == QUERY_NONE)
        ask(step, QUERY_HAND_BACK);
}

/* The step. */

static void on_event(struct step *step, const struct election_event *event)
{
    switch (event->type) {
    case EVENT_TICK:
        break;
    case EVENT_ANSWERED:
    case EVENT_QUERY_FAILED:
        on_query_ended(step, event);
        break;
    case EVENT_LOADED:
    case EVENT_READ:
    case EVENT_OVERTAKEN:
    case EVENT_REPLICA_FAILED:
        on_replica(step, event);
        break;
    case EVENT_APPENDED:
        move_to(step->e, event->position);
        break;
    case EVENT_APPEND_FAILED:
        stand_down(step, G_LOG_LEVEL_WARNING, "cannot commit", event->detail);
        break;
    case EVENT_ANNOUNCED:
        on_announced(step, event->position);
        break;
    case EVENT_LINK_LOST:
        stand_down(step, G_LOG_LEVEL_WARNING, "no link to the leader", event->detail);
        break;
    case EVENT_LEAVE:
        step->e->leaving = true;
        break;
    case EVENT_DRAINED:
        resign(step);
        break;
    }
}

/* Starts whatever the event has made possible. */
static void proceed(struct step *step)
{
    struct election *e = step->e;
    if (e->state == STATE_LINKING && !e->leaving)
        follow_once_caught_up(step);
    else if (e->state == STATE_SUCCEEDING && !e->leaving)
        lead_once_caught_up(step);
    if (e->tree == TREE_CONTINUED && e->replica == REPLICA_IDLE &&
        e->applied.zxid < e->known.zxid) {
        e->replica = REPLICA_READING;
        act(step, ACTION_READ);
    }
    if (step->now_ms >= election_next_tick_ms(e))
        ask(step, holds_lease(e) ? QUERY_BEAT : QUERY_SURVEY);
}

struct election_actions election_step(struct election *election, const struct election_event *event,
                                      int64_t now_ms)
{
    struct step step = {.e = election, .now_ms = now_ms};
    if (election->state < STATE_RESIGNING)
        on_event(&step, event);
    if (election->state < STATE_RESIGNING)
        proceed(&step);
    else if (election->state == STATE_RESIGNING)
        hand_back(&step, event);
    return step.actions;
}

int64_t election_next_tick_ms(const struct election *election)
{
    if (election->state == STATE_RESIGNING)
        return election->resigned_ms + HAND_BACK_MS_MAX;
    return election->state == STATE_GONE || election->query ? INT64_MAX : election->query_due_ms;
}

struct election election_new(const struct election_options *options)
{
    return (struct election){.options = *options};
}
