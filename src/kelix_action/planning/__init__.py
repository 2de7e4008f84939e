"""Making and improving plans: interviews, drafts, plan.yaml, importers, diagnosis."""
