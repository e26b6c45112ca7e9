/* The commands of `slipcast`, a file each. argv[0] is the command's name, so pass both on to
 * options_parse(). main() prints the error and checks that standard output was written. */
#pragma once

#include "base/error.h"

bool command_train(int argc, char **argv, struct error *err);
bool command_predict(int argc, char **argv, struct error *err);
bool command_encode(int argc, char **argv, struct error *err);
bool command_decode(int argc, char **argv, struct error *err);
bool command_eval(int argc, char **argv, struct error *err);
bool command_sweep(int argc, char **argv, struct error *err);
bool command_inspect(int argc, char **argv, struct error *err);
bool command_mi(int argc, char **argv, struct error *err);
bool command_plane(int argc, char **argv, struct error *err);
bool command_plot(int argc, char **argv, struct error *err);
bool command_keygen(int argc, char **argv, struct error *err);
bool command_enroll(int argc, char **argv, struct error *err);
bool command_demo(int argc, char **argv, struct error *err);
