"""The tables that every stage agrees on, read from files or taken from memory."""
