"""GitHub: the REST client, annotations, the mirror, steering and the pull request."""
