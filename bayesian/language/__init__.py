"""Inferring the program from ordinary English or from word vectors."""
