export { readReply, type Decision } from '../replies';
