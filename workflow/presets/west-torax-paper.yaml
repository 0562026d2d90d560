preset: [west-torax, parts/response-paper]
