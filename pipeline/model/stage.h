/* A request processor. A stage calls only the next one. */
#pragma once

#include "pipeline/model/client.h"
#include "pipeline/model/request.h"

struct stage {
    /* Takes the request over. One that has already failed is only kept in its order. */
    void (*process)(struct stage *stage, struct request *request);

    /* Optional. Nothing more is coming for now. */
    void (*flush)(struct stage *stage);

    /* Finishes what it has, then shuts the next stage down. */
    void (*shutdown)(struct stage *stage);

    struct stage *next;
};

/* First in, first out, through the requests' own `next`. All zero is empty. */
static inline void request_queue_push(struct request_queue *queue, struct request *request)
{
    request->next = NULL;
    *(queue->head ? &queue->tail->next : &queue->head) = request;
    queue->tail = request;
}

static inline struct request *request_queue_pop(struct request_queue *queue)
{
    struct request *request = queue->head;
    if (request)
        queue->head = request->next;
    return request;
}
