"""Readers for researchers' files, and the saved model."""
