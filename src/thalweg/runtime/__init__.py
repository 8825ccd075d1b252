"""The one guarded path: validate, plan, authorise, run, record. It knows no hydraulics."""
