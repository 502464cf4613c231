image: {repository: registry.example/tokengate}
redis: {url: "redis://redis.example:6379"}
