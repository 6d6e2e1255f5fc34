"""The tables that every stage agrees on, and their reader."""
