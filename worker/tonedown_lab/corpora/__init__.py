"""Labelled posts: public corpora, and the files of users."""
