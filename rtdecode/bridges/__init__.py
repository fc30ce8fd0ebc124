"""From published frames to real things: the computer's pointer, and a ROS 2 robot."""
