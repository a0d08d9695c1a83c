"""A site folder, and every step of calibrating it. The browser and the commands both call this."""
