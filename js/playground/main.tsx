import { render } from "preact";
import { acceptDrops } from "./state/files.js";
import { followLinks } from "./state/link.js";
import { runJobs } from "./state/results.js";
import { keepWorkspaces } from "./state/storage.js";
import { App } from "./views/app.js";

keepWorkspaces();
acceptDrops();
await followLinks();
runJobs();
render(<App />, document.body);
