"""Fits the verifier's head and the decision rule. Only `backbone` needs torch."""
