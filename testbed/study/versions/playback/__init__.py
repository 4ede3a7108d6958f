"""What a version holds of playback: its networks, its segments, and each arm's delivery."""
