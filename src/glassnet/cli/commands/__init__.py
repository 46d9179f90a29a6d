"""A module for each command, which holds a function of the same name: parse, call the library, print."""
