"""Sources of frames. Each runs in a capture process that `feed.Feed` starts, reads and kills."""
