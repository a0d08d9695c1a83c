"""From a camera frame to a steady picture of the face, and the camera's pose."""
