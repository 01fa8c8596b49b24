# Figure 7a of the paper: the grid `upright` with views between 0° and 90°.
base: upright
settings:
  2 views: {data.operator.geometry.angles_deg: [0, 90]}
  4 views: {data.operator.geometry.angles_deg: [0, 30, 60, 90]}
  9 views: {data.operator.geometry.angles_deg: [0, 11.25, 22.5, 33.75, 45, 56.25, 67.5, 78.75, 90]}
