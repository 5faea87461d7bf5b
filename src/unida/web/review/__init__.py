"""`unida review`: a local app for labelling a run's target."""
