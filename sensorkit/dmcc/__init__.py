"""The method, in torch. No other package imports torch."""
