module github.com/robotnode/robotnode/e2e

go 1.26.0

require (
	github.com/gorilla/websocket v1.5.3
	github.com/robotnode/robotnode v0.0.0
)

require (
	github.com/google/jsonschema-go v0.4.3 // indirect
	github.com/kelseyhightower/envconfig v1.4.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/robotnode/robotnode => ..
