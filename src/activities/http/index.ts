export { describeResult, failureIn, failureOf, isSuccess } from './failure';
export { postSigned, type PostResult, type SignedPost } from './post';
export { snakeCase } from './snake-case';
