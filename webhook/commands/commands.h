/* The program's commands. argv[0] is the command's name, and the result is the exit status. */
#pragma once

int command_serve(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_hand_back(int argc, char **argv);
int command_certs(int argc, char **argv);
