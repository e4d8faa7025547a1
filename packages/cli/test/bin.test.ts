// The built command, as a process. The suites are gathered here so that they share one build.
import "./bin/usage.js"
import "./bin/realServers.js"
import "./bin/call.js"
import "./bin/config.js"
import "./bin/lifetime.js"
import "./bin/doctor.js"
import "./bin/generate.js"
import "./bin/remote.js"
