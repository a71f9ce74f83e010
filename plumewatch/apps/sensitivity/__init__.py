"""How readily cameras alarm, chosen by the alarms that each level would have given."""
