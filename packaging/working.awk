# Reads `robotnode status --json` and prints a line for each piece of hardware that
# works. It is awk because a robot need not have jq or Python.
{ json = json $0 }

END {
	while (match(json, /"([^"\\]|\\.)*"|[][{}:]/)) {
		token = substr(json, RSTART, RLENGTH)
		json = substr(json, RSTART + RLENGTH)
		if (token == "{" || token == "[") {
			key[++depth] = ""
			if (depth == 3 && key[1] == "\"sensors\"") sensor[key[2]] = 1
			if (depth == 3 && key[1] key[2] == "\"arm\"\"position\"") placed = 1
		} else if (token == "}" || token == "]") {
			depth--
		} else if (token == ":") {
			key[depth] = previous
		} else if (previous == ":" && json !~ /^ *:/) {
			if (depth == 2 && key[1] key[2] == "\"arm\"\"state\"") state = token
			if (depth == 1 && key[1] == "\"fault\"") fault = token
			if (depth == 3 && key[1] key[3] == "\"sensors\"\"error\"") delete sensor[key[2]]
		}
		previous = token
	}
	# A latch hides the hardware's state, but only an arm that answers has a position.
	# Hobby servos that wait for `robotnode reset` have none, and are in order too.
	if (placed && state != "\"not_ready\"" || fault ~ /pulses off/) print "the arm"
	for (name in sensor) print "the sensor " name
}
