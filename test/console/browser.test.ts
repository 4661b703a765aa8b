// One file to Jest, so that all of these share one browser and one worker.
import './screens/recovery';
import './screens/inbox';
import './screens/attention';
import './screens/rooms';
import './screens/access';
