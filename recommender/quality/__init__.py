"""From playback to stars: the quality model, and how a study's viewers use its scale."""
