/* A schema as the protobuf message Schema, which a model file embeds. */
#pragma once

#include "table/schema.h"

#include "schema.pb-c.h"

/* The message borrows the schema's strings. Release it with schema_message_free(). */
Slipcast__Schema *schema_to_message(const struct schema *schema);
void schema_message_free(Slipcast__Schema *message);

/* Trusts nothing in the message, and borrows nothing from it. */
struct schema *schema_from_message(const Slipcast__Schema *message, struct error *err);
