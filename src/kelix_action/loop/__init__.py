"""One iteration (pick, attempt, verify, land) and the two branches that record it."""
