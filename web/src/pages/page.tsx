import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** The frame of a page about one thing. Its heading takes the focus, since the link that led here is gone. */
export function Page({
  title,
  subtitle,
  tools,
  children,
}: {
  title: string;
  subtitle: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current?.focus(), []);
  return (
    <div class="column wide">
      <header class="page-head">
        <div>
          <h1 tabIndex={-1} ref={heading}>
            {title}
          </h1>
          <p class="quiet">
            <bdi class="whole">{subtitle}</bdi>
          </p>
        </div>
        {tools}
      </header>
      {children}
    </div>
  );
}
