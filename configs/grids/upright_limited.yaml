# Figure 7a of the paper: the grid `upright` with views between 0° and 90°.
base: [upright, limited_views]
