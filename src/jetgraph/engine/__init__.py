"""What all jobs share: descriptors, the pose search, the two solvers of the elastic fit, and the decision."""
