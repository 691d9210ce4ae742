"""The verbs: `loads`, `dumps`, `parse` and `render`, with detection, recovery and streams."""
