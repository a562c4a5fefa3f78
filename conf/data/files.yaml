# Your own trees or labelled text: data.train, and optionally data.dev and data.test.
defaults:
  - common/keys@_here_
  - _self_

name: files
