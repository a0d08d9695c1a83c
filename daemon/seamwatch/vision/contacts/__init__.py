"""From the recogniser's cells to roof, floor and marker, each with its probability of error."""
