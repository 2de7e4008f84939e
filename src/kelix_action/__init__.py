"""Turns a plan kept in a repository into verified commits."""

__version__ = "0.1.0"
