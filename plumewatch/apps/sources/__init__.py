"""How pictures get in: each camera's connection, and the protocols behind them."""
