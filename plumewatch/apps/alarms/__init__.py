"""Alarms and the verdicts on them, with the incidents that group them and what suppresses them."""
