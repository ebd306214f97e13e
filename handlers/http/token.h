/* A session's token: its public id and then its secret, in hex. Clients treat it as opaque. */
#pragma once

#include "handlers/http/input/text.h"
#include "pipeline/model/request.h"

enum { TOKEN_SIZE = ID_DIGITS + 2 * SESSION_SECRET_BYTES + 1 };

/* Draws the token of a new session. */
void token_draw(char token[TOKEN_SIZE]);

/* Leaves `proof` alone if the text is no token. */
bool token_read(struct span token, struct session_proof *proof);
