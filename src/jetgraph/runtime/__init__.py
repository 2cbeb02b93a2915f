"""Compiling, vectors, threads, workers and SQLite: what everything else runs on."""
