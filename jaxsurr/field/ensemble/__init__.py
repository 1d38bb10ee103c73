"""The fitted snapshots that stand for the flow at one condition, for forecasts and sensors."""
