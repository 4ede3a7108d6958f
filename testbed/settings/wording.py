"""Everything that participants read. Each text is a setting, and can be translated."""

from testbed.settings.section import Section


class Wording(Section):
    """Plain text. A blank line starts a paragraph, and {views} is the number of videos."""

    consent_heading: str = "Watch a few videos and tell us what you think"
    consent: str = (
        "In this research study you will choose, watch and rate {views} videos. We may add "
        "pauses or delays to some of them, or lower their picture quality, on purpose.\n\n"
        "We record your choices, ratings and answers, how each video played, and whether you use "
        "a phone, tablet or computer. We do not store your name or your IP address. One cookie "
        "keeps your place.\n\n"
        "Taking part is voluntary. You can stop at any time, or withdraw and have your answers "
        "erased."
    )
    consent_recruiter: str = "We also store your participant id, so that you can be credited."
    consent_youtube: str = (
        "Videos are played by YouTube through YouTube API Services. Once you agree, YouTube "
        "receives data from your browser and may set cookies and show adverts. By taking part you "
        "accept these:"
    )
    youtube_terms: str = "YouTube Terms of Service"
    google_privacy: str = "Google Privacy Policy"
    youtube_source: str = "Video and title from YouTube. The questions and the list are ours."
    consent_agree: str = "I have read this and agree to take part"
    start: str = "Start"
    proceed: str = "Continue"
    region_heading: str = "Pick your region"
    region_help: str = "We will start with videos that are popular there."
    questions_before: str = "A few questions first"
    questions_after: str = "A few last questions"
    optional: str = "optional"
    instructions_heading: str = "How it works"
    instructions: str = (
        "Choose a video and press Play. Please turn your sound on.\n\n"
        "{how_long} Then answer four short questions with stars.\n\n"
        "Pick the next video from the recommendations. After {views} videos you are done."
    )
    watch_freely: str = "Watch for as long as you like."
    watch_at_least: str = "Watch at least {seconds} seconds of it, or all of a shorter one."
    choose_heading: str = "Choose your first video"
    replace_heading: str = "That video could not be played. Please choose another."
    unavailable: str = (
        "The study's videos are unavailable just now, through no fault of yours. Your place and "
        "your answers are kept. Please come back later, or tell the researcher."
    )
    try_again: str = "Try again"
    progress: str = "Video {step} of {views}"
    rate_heading: str = "Rate this video"
    interest: str = "How interesting was the content?"
    qos: str = "How satisfied are you with the playback?"
    qor: str = "How relevant are the recommended videos?"
    qoe: str = "How much did you enjoy watching, overall?"
    stars_1: str = "1 star: not at all"
    stars_2: str = "2 stars: slightly"
    stars_3: str = "3 stars: moderately"
    stars_4: str = "4 stars: very"
    stars_5: str = "5 stars: extremely"
    comment: str = "Comment"
    slate_heading: str = "Recommended for you"
    slate_help: str = "Rate the video, then pick what to watch next."
    last_slate_help: str = "This is the last video. Rate it and these recommendations, then finish."
    finish: str = "Finish"
    play: str = "Play"
    pause: str = "Pause"
    mute: str = "Mute"
    fullscreen: str = "Full screen"
    ended: str = "The video has ended"
    report_problem: str = "The video will not play"
    tap_video: str = "Press the play button on the video itself."
    time_left: str = "Watch {seconds} s more to go on."
    broken: str = "This video stopped working. Rate what you saw, if you can, and go on."
    other_tab: str = "The study is open in another tab or window."
    continue_here: str = "Continue here"
    youtube_blocked: str = (
        "YouTube's player could not load. An ad blocker, a privacy setting or your network may be "
        "stopping it. Allow youtube.com on this site, or open your link in another browser."
    )
    old_browser: str = (
        "This browser cannot play the study's videos. Please update it, or open your link in "
        "another browser."
    )
    youtube_give_up: str = "I cannot fix this. End my session"
    rate_first: str = "Please answer all the questions first."
    watch_first: str = "Please watch a little more of the video first."
    answer_first: str = "Please answer the required questions."
    saving: str = "Saving…"
    saved: str = "Saved"
    offline: str = "No connection. Your answers are safe, and we keep trying."
    needs_script: str = "Please turn on JavaScript to play the videos."
    debrief_heading: str = "Thank you. You are done!"
    stranded_heading: str = "We could not play the videos for you"
    stranded: str = (
        "Your session has ended early because of a technical fault, not because of anything you "
        "did. We have recorded that. Use the code below to claim your credit."
    )
    debrief: str = (
        "This study asks how playback quality and recommendations together shape the enjoyment "
        "of video. Some videos were interrupted or blurred on purpose, and some participants were "
        "recommended videos that would play more smoothly. Nothing was wrong with your "
        "connection."
    )
    completion_code: str = "Your completion code"
    return_to_recruiter: str = "Return to confirm that you finished"
    withdraw: str = "Withdraw from the study"
    withdraw_help: str = "This erases all your answers and ends your part. It cannot be undone."
    withdraw_confirm: str = "Erase my answers"
    withdraw_pay: str = (
        "If you have finished, we keep only your participant id and code, so that you can still be "
        "credited. You cannot take part again."
    )
    go_back: str = "Back to the study"
    withdrawn: str = "You have withdrawn, and your answers are erased."
    closed: str = "This study is not taking new participants. Thank you for your interest."
    places_held: str = (
        "All places are taken just now. One may come free, so please try again later."
    )
    bad_link: str = (
        "This link lacks your participant id. Please open the study from the site that invited you."
    )
    busy: str = "Many people are starting just now. Please try again in a minute."
    needs_cookies: str = "This page has expired, or cookies are off. Allow cookies and try again."
    error: str = "That did not work. Your earlier answers are safe."
