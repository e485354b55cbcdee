defaults.yaml: bea273d229b5
empty-lists.yaml: cb992c1dcb36
every-field.yaml: dc75a44f6866
example.yaml: 7e504764cb3b
