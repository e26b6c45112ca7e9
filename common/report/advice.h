/* The recommendation in plain words, and the commands that deploy it. Both are appended as plain text. */
#pragma once

#include "report/profile.h"

/* A paragraph without a final newline. */
void advice_describe(const struct profile *profile, struct buffer *out);

/* Lines for a shell. */
void advice_deploy_commands(const struct rule *rule, const char *model_path, struct buffer *out);

/* Appends a space and the word, quoted if a shell would change it. */
void append_shell_word(struct buffer *out, const char *word);
