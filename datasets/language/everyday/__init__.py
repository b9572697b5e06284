"""Everyday English about a flat world: its words, its phrases, and what they mean."""
