# A stand-in for an earlier BYOH provider: its names, its label and its kinds, with no controller behind them.
apiVersion: v2
name: earlier
version: 0.5.0
