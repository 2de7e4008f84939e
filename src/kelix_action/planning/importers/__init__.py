"""Reading other planners' files, and adding what they hold to a plan."""
