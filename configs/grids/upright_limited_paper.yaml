# Figure 7a with the paper's networks and recipe. It is meant for a GPU.
base: upright_paper
settings:
  2 views: {data.operator.geometry.angles_deg: [0, 90]}
  4 views: {data.operator.geometry.angles_deg: [0, 30, 60, 90]}
  9 views: {data.operator.geometry.angles_deg: [0, 11.25, 22.5, 33.75, 45, 56.25, 67.5, 78.75, 90]}
