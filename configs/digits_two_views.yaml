# base: digits
# The same digits from two views at right angles.
data:
  init_args:
    operator:
      init_args:
        geometry:
          init_args:
            angles_deg: [0, 90]
